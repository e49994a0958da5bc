#!/bin/bash
# One run shared among the tasks of a job array. Give the number of shards, then the arguments of `storygen run`:
#
#   sbatch --array=0-31 pipelines/slurm/generate.sbatch 32 --pipeline efficient --n 1000000 --dir /shared/run
#
# Submit with storygen's environment active. The number of shards is given apart from --array, so that a few tasks
# can be submitted again on their own (--array=3,17). Each task starts its servers on free ports of its own; with
# --gpus-per-node=2 it holds both models at once instead of swapping them.
#
#SBATCH --job-name=storygen
#SBATCH --nodes=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=128G
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail

shards=${1:?Give the number of shards, then the arguments of storygen run}
shift

storygen run --serve --shard "${SLURM_ARRAY_TASK_ID:?Submit this with sbatch --array=0-N}/$shards" "$@" &
job=$!

# USR1 comes shortly before the time limit. The task saves its work and goes back into the queue.
out_of_time=
trap 'out_of_time=yes; kill -TERM $job' USR1
trap 'kill -TERM $job' TERM

# A trap ends a wait early, so wait until the job is really gone.
while kill -0 $job 2>/dev/null; do wait $job; done
wait $job
status=$?

if [[ $out_of_time && $status != 0 ]]; then
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit $status
