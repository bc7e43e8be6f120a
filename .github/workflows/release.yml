# A tag such as v1.2.3 publishes a release, once the tests have passed on each system that it has programs for.
name: Release

on:
  push:
    tags: ["v[0-9]+.*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest supported image, since a binary needs the glibc that it was built with or a later one.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update --target "$TARGET"
      - name: Install a C compiler for musl
        if: endsWith(matrix.target, 'musl')
        run: |
          sudo apt-get update -qq && sudo apt-get install -qq musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - name: Test
        run: cargo test --locked --target "$TARGET"
      - name: Build
        run: cargo build --profile dist --locked --target "$TARGET"
      - name: Check the version
        run: test "$("target/$TARGET/dist/donewatch" --version)" = "donewatch ${GITHUB_REF_NAME#v}"
      - name: Pack, and try each package
        run: .ci/pack "target/$TARGET/dist" "$TARGET"
      - name: Leave npm to the static programs
        if: endsWith(matrix.target, 'gnu')
        run: rm target/packages/*.tgz
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: target/packages/*
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: artifacts
      - name: Gather the packages
        run: |
          mkdir packages wheels
          mv artifacts/*/*.whl wheels
          for file in artifacts/*/*; do mv "$file" packages; done
      - name: Publish on GitHub
        working-directory: packages
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *.tar.gz SHA256SUMS
      - name: Publish on PyPI
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
      - name: Publish on npm, the programs before the command that needs them
        working-directory: packages
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          for file in ./donewatch-{darwin,linux}-*.tgz "./donewatch-${GITHUB_REF_NAME#v}.tgz"; do
            npm publish --access public "$file"
          done
      - uses: actions/checkout@v6
        with:
          repository: ${{ github.repository_owner }}/homebrew-tap
          token: ${{ secrets.HOMEBREW_TAP_TOKEN }}
          path: tap
      - name: Publish the Homebrew formula
        run: |
          mkdir -p tap/Formula
          .ci/formula "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" packages/SHA256SUMS > tap/Formula/donewatch.rb
          git -C tap add Formula
          git -C tap -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" commit -m "donewatch $GITHUB_REF_NAME"
          git -C tap push
