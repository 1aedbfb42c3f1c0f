#!/bin/sh
# A C compiler and archiver that writes empty files. `cargo clippy` links nothing, but the build
# scripts of ring, zstd and blake3 must still succeed.
for word; do
    case $word in
    -Fo*) : >"${word#-Fo}" ;;
    -out:*) : >"${word#-out:}" ;;
    *.o | *.a) : >>"$word" ;;
    esac
done
