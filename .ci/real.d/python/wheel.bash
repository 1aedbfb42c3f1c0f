# For the checks that need the wheel. `wheel_into DIR` builds it there, as a user would.

# Kept between builds, so that only what changed is compiled.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
export PIP_DISABLE_PIP_VERSION_CHECK=1

wheel_into() {
    local venv=$PWD/.ci/cache/python/build
    [ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet maturin==1.17.1
    # An isolated build has a new interpreter each time, for which PyO3 and the crate are rebuilt.
    PATH=$venv/bin:$PATH pip wheel --quiet --no-build-isolation --wheel-dir "$1" .
}
