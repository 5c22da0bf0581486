# The quick tests on real Windows and macOS. This workflow has not been run.
name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
        python: ["3.10", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      CI: "" # so that a test of a Linux tool is skipped
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m venv .venv
      - run: echo "$PWD/.venv/${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}" >>"$GITHUB_PATH"
        shell: bash
      - run: pip install ".[dev]"
      - run: pytest --numprocesses auto
