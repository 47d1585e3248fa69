# Builds the program and the wheel for each system, and runs both. A tag such as v0.2.0 makes a draft release of them.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, name: linux-x86_64 }
          - { runner: macos-latest, name: macos-arm64 }
          - { runner: windows-latest, name: windows-x86_64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: cargo build --release --locked
      - run: python -m pip install maturin
      - run: maturin build --release --out dist
      - name: Run the program and the wheel
        run: |
          python -m pip install dist/*.whl
          target/release/yarnsim run scenarios/two-queues.toml --out out/program
          python -m yarnsim run scenarios/two-queues.toml --out out/wheel
          cmp out/program/summary.json out/wheel/summary.json
      - name: Pack the program
        env:
          NAME: ${{ matrix.name }}
          PROGRAM: yarnsim${{ matrix.suffix }}
        run: |
          cp "target/release/$PROGRAM" .
          tar -czf "dist/yarnsim-$NAME.tar.gz" "$PROGRAM" LICENSE README.md CHANGELOG.md
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.name }}
          path: dist
  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
