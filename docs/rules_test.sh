#!/bin/bash
# Each rule has a section in rules.md and a scenario that triggers it, and no section is stale.
set -euo pipefail

rules=$(sed -En 's/^ *X\(k\w+, "([a-z-]+)"\).*/\1/p' core/report/rule.h | sort)
diff <(echo "$rules") <(sed -n 's/^### //p' docs/rules.md | sort)
diff <(echo "$rules") <(cat tests/e2e/scenarios/*.cu |
  grep -oE '(\.(error|warning|note)|constexpr char k\w+\[\]) = "[a-z]+-[a-z-]+"' | cut -d'"' -f2 | sort -u)
