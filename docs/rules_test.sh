#!/bin/bash
# Each rule of rules.md has a scenario that triggers it, and each scenario's rule exists.
set -euo pipefail

rules=$(sed -n 's/^### //p' docs/rules.md | sort)
diff <(echo "$rules") <(cat tests/e2e/scenarios/*.cu |
  grep -oE '(\.(error|warning|note)|constexpr char k\w+\[\]) = "[a-z]+-[a-z-]+"' | cut -d'"' -f2 | sort -u)

# Each rule that errors.md links to exists.
diff /dev/null <(grep -oE 'rules\.md#[a-z-]+' docs/errors.md | cut -d'#' -f2 | sort -u | comm -23 - <(echo "$rules"))
