#!/bin/bash
# Train on the GPUs of one node or more. The arguments are those of `storygen train`:
#
#   sbatch pipelines/slurm/train.sbatch --pipeline efficient --data data/run --dev dev.jsonl --out model
#
# Submit from the folder that holds pipelines/, with storygen's environment active. --out must be on storage that
# every node sees, and training.batch_tuples a multiple of the number of GPUs. A requeued or resubmitted job resumes
# from its last checkpoint. With `sbatch --array=0-2`, each task trains one seed into OUT/seed-N.
#
#SBATCH --job-name=storygen-train
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --mem=192G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

config=${ACCELERATE_CONFIG:-pipelines/accelerate/fsdp.yaml}
per_node=${PROCESSES_PER_NODE:-$SLURM_GPUS_ON_NODE}
nodes=$SLURM_JOB_NUM_NODES
main_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
# Every task of an array has a job id of its own, so jobs that share a node get different ports.
port=${MAIN_PORT:-$((20000 + SLURM_JOB_ID % 10000))}

arguments=("$@")
if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
    for i in "${!arguments[@]}"; do
        case ${arguments[i]} in
            --out) arguments[i + 1]+=/seed-$SLURM_ARRAY_TASK_ID ;;
            --out=*) arguments[i]+=/seed-$SLURM_ARRAY_TASK_ID ;;
        esac
    done
    arguments+=(--seed "$SLURM_ARRAY_TASK_ID")
fi

# The single quotes leave SLURM_NODEID to be read on each node.
exec srun --kill-on-bad-exit=1 bash -c 'exec accelerate launch --machine_rank "$SLURM_NODEID" "$@"' launch \
    --config_file "$config" --num_machines "$nodes" --num_processes $((nodes * per_node)) \
    --main_process_ip "$main_node" --main_process_port "$port" \
    -m storygen train "${arguments[@]}"
