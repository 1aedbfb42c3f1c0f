name: Release

on:
  push:
    tags: ["v*"]
  # A trial, which builds everything and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs a glibc as new as the one that it was linked with, and this has 2.28.
          - { os: ubuntu-24.04, container: "almalinux:8" }
          - { os: ubuntu-24.04-arm, container: "almalinux:8" }
          - { os: macos-15 }
          - { os: macos-15-intel }
          - { os: windows-2025 }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    steps:
      - name: Install the tools that the container lacks
        if: matrix.container
        run: |
          dnf install --assumeyes findutils gcc git gzip python3.12 python3.12-pip tar
          python3.12 -m venv /opt/python
          curl --proto '=https' --fail --silent --show-error https://sh.rustup.rs |
            sh -s -- -y --profile minimal
          printf '%s\n' /opt/python/bin "$HOME/.cargo/bin" >>"$GITHUB_PATH"
      - uses: actions/setup-python@v6
        if: ${{ !matrix.container }}
        with:
          python-version: "3.12"
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - if: github.event_name == 'push'
        run: bash .ci/release/tag.sh "$GITHUB_REF_NAME"
      - run: bash .ci/release/archive.sh dist
      - run: python -m pip install --requirement .ci/release/requirements.txt
      - run: bash .ci/release/wheel.sh dist
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.os }}
          path: dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: bash .ci/release/checksums.sh dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
