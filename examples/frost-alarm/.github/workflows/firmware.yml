name: Firmware

on: [push, pull_request]

permissions:
  contents: read

jobs:
  firmware:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # Fieldcast's builds and emulators are tested on Debian 12.
    steps:
      - uses: actions/checkout@v4
      - name: Install
        env:
          FIELDCAST_GIT_URL: ${{ vars.FIELDCAST_GIT_URL }}
        run: |
          apt-get update
          apt-get install -y --no-install-recommends gcc-avr avr-libc arduino-core-avr avrdude libsimavr-dev libelf-dev
          pip install "git+${FIELDCAST_GIT_URL:?set this repository variable}" pytest
      - name: Build
        run: |
          fieldcast train
          fieldcast export out/starter.fieldcast --out lib/weather
          pio run
      - name: Check the limits
        run: pytest --fieldcast-board uno --junitxml out/pytest.xml
      - name: Compare with the baseline
        run: fieldcast hil out/starter.fieldcast --baseline baseline.json
      - name: Show the differences
        if: ${{ !cancelled() && hashFiles('out/diff.md') != '' }}
        run: cat out/diff.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: firmware
          include-hidden-files: true
          path: |
            .pio/build/uno/firmware.hex
            out/junit.xml
            out/pytest.xml
            out/report.*
