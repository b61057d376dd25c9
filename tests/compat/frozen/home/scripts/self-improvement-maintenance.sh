#!/usr/bin/env bash
# From `hermes self-improvement setup --schedule`, which keeps it once edited. cb447f88d22d3da9
# The profile that holds this copy, so that a cloned profile works on itself.
HERMES_HOME=$(cd "$(dirname "$0")/.." && pwd)
[ -f "$HERMES_HOME/cron/jobs.json" ] || HERMES_HOME=/home/user/.hermes
export HERMES_HOME PYTHONUTF8=1

# Cron's PATH may lack Hermes. -P keeps other scripts in this folder from being imported.
hermes=(/home/user/venv/bin/python -P -m hermes_cli.main)
[ -x "${hermes[0]}" ] || hermes=(hermes)
# Without this, `hermes profile use` would send the default profile's job to another profile.
[ -f "$HERMES_HOME/active_profile" ] && hermes+=(--profile default)

failed=0
"${hermes[@]}" self-improvement status --brief || failed=1
"${hermes[@]}" self-improvement improve --brief || failed=1
"${hermes[@]}" self-improvement report --since-hours 24 --brief || failed=1
exit $failed
