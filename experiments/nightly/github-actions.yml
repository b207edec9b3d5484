# Copy this into .github/workflows. Set the repository variable REASK_ARCHIVE to the address of
# the archive from "make dist", and start the workflow once by hand with "pin" ticked.
name: nightly evaluation
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      pin:
        description: Make this run the one that later runs must match
        type: boolean
concurrency: reask
permissions:
  contents: read
jobs:
  evaluate:
    runs-on: ubuntu-latest
    env:
      ARCHIVE: ${{ vars.REASK_ARCHIVE }}
      PIN: ${{ inputs.pin }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache/restore@v4 # the pinned run, finished stages and the history
        with:
          path: out
          key: reask-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: reask-
      - name: Install reask
        run: mkdir -p "$RUNNER_TEMP/reask" && curl -fsSL "$ARCHIVE" | tar -xz -C "$RUNNER_TEMP/reask" --strip-components 1
      - name: Evaluate
        run: |
          if [ "$PIN" = true ]; then role=--pin; else role=--gate; fi
          "$RUNNER_TEMP/reask/bin/reask" run nightly.yaml $role production --summary "$GITHUB_STEP_SUMMARY"
      - name: Tidy
        run: '"$RUNNER_TEMP/reask/bin/reask" gc --keep 7 --delete'
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: out
          key: reask-${{ github.run_id }}-${{ github.run_attempt }}
