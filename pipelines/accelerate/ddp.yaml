# Every GPU holds the whole model and takes a share of each batch:
#   accelerate launch --config_file pipelines/accelerate/ddp.yaml --num_processes 4 -m storygen train ...
# The precision comes from the pipeline's training.precision.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
