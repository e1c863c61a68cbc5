#!/bin/sh
#SBATCH --job-name=cudaresolve
# Probe each node once, run a program with a log for each rank, and say which node is bad.
#
#   module load cudaresolve
#   sbatch --nodes=2 --ntasks=8 --gpus-per-node=4 example.sbatch ./app ARGUMENT...
#
# The logs go to a directory under the one that the job was submitted from.
set -eu
logs=$PWD/cudaresolve-$SLURM_JOB_ID
mkdir -p "$logs"

# A node that fails the probe shows in the report; the job goes on.
srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --kill-on-bad-exit=0 \
    --output="$logs/probe-%n.json" --error="$logs.probe-errors" cudaresolve-probe --json || true

status=0
srun cudaresolve run --calls --log=cuda --log-format=json --log-file="$logs/rank-%r.json" -- "$@" || status=$?
cudaresolve report "$logs" || true
exit "$status"
