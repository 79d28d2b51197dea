name: fairpolicy
description: Evaluate a fairness policy or run the signed release gate, and report the verdict.
branding:
  icon: check-square
  color: blue

inputs:
  policy:
    description: A .fair file or the name of a shipped policy. Leave it out to run the release gate.
    default: ""
  inputs:
    description: Evidence files, one NAME=PATH a line.
    default: ""
  set:
    description: Parameters, one NAME=VALUE a line.
    default: ""
  root:
    description: The folder that the policy's paths start from.
    default: ""
  keys:
    description: The folder that public keys are read from.
    default: ""
  sign-key:
    description: The PEM text of a private key, from a secret. The result is signed and attested with it.
    default: ""
  redact:
    description: Whether to keep offending rows and the rates of suppressed groups out of everything written.
    default: "false"
  report-dir:
    description: Where the reports go.
    default: fairpolicy-report

outputs:
  outcome:
    description: PASS, FAIL, INSUFFICIENT_DATA or ERROR.
    value: ${{ steps.evaluate.outputs.outcome }}
  result:
    description: The path of the JSON result.
    value: ${{ steps.evaluate.outputs.result }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install fairpolicy
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home="$RUNNER_TEMP/fairpolicy"
        "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet "${GITHUB_ACTION_PATH}[xlsx]"
        # Only the command goes on the path, so that later steps keep their own Python.
        mkdir -p "$home/bin"
        ln -sf "$home/venv/bin/fairpolicy" "$home/bin/"
        echo "$home/bin" >> "$GITHUB_PATH"
    - id: evaluate
      name: Evaluate
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        INPUTS: ${{ inputs.inputs }}
        SETTINGS: ${{ inputs.set }}
        ROOT: ${{ inputs.root }}
        KEYS: ${{ inputs.keys }}
        SIGN_KEY: ${{ inputs.sign-key }}
        REDACT: ${{ inputs.redact }}
        REPORTS: ${{ inputs.report-dir }}
      run: |
        if [ -n "$POLICY" ]; then
          result="$REPORTS/result.json"
          arguments=(eval "$POLICY" "--out=$result")
        else
          result="${ROOT:-.}/evidence/fairness-trace.json"
          arguments=(gate)
        fi
        while read -r line; do [ -z "$line" ] || arguments+=("--input=$line"); done <<< "$INPUTS"
        while read -r line; do [ -z "$line" ] || arguments+=("--set=$line"); done <<< "$SETTINGS"
        [ -z "$ROOT" ] || arguments+=("--root=$ROOT")
        [ -z "$KEYS" ] || arguments+=("--keys=$KEYS")
        [ -z "$SIGN_KEY" ] || arguments+=(--sign-key env://SIGN_KEY --attest)
        [ "$REDACT" = false ] || arguments+=(--redact)
        for suffix in html md xml sarif; do arguments+=("--report=$REPORTS/report.$suffix"); done

        # The trace quotes data, which must not be read as workflow commands.
        resume="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
        echo "::stop-commands::$resume"
        code=0
        fairpolicy "${arguments[@]}" 2>&1 || code=$?
        echo "::$resume::"

        case $code in 0) outcome=PASS ;; 1) outcome=FAIL ;; 3) outcome=INSUFFICIENT_DATA ;; *) outcome=ERROR ;; esac
        printf 'outcome=%s\nresult=%s\n' "$outcome" "$result" >> "$GITHUB_OUTPUT"
        [ ! -f "$REPORTS/report.md" ] || cat "$REPORTS/report.md" >> "$GITHUB_STEP_SUMMARY"
        exit "$code"
