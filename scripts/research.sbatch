#!/usr/bin/env bash
# A Slurm job array with one shard a task. The arguments are those of `snell-research run`:
#
#   sbatch --array=1-8 scripts/research.sbatch sa-toy --set runs=512 --out results/toy
#
# Build first (`scripts/research list`), and submit from the repository's root, or set SNELL_RESEARCH to the
# program. Submitting the same line again does only the runs that are missing.
#SBATCH --job-name=snell-research
#SBATCH --cpus-per-task=1
#SBATCH --requeue
set -euo pipefail

count=${SLURM_ARRAY_TASK_COUNT:?submit this with sbatch --array=1-N}
if ((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1 != count)); then
  echo "error: the array must have no gaps, as in --array=1-8" >&2
  exit 1
fi
index=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))

export SNELL_PYTHON=${SNELL_PYTHON:-scripts/gymnasium-python}
exec "${SNELL_RESEARCH:-target/release/snell-research}" run "$@" \
  --shard "$index/$count" --threads "$SLURM_CPUS_PER_TASK"
