# Splits the weights, gradients and optimiser state of Qwen3-Embedding-4B (60 GiB in all) over the GPUs:
#   accelerate launch --config_file pipelines/accelerate/fsdp.yaml --num_processes 4 -m storygen train ...
# The precision comes from the pipeline's training.precision. This file has never been run on GPUs.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_machines: 1
num_processes: 2
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  # For another backbone, name its layer class, such as MPNetLayer.
  fsdp_transformer_layer_cls_to_wrap: Qwen3DecoderLayer
  fsdp_reshard_after_forward: true
  # Checkpoints are gathered whole, so that one process can turn the best into a model.
  fsdp_state_dict_type: FULL_STATE_DICT
  # Every process loads the backbone itself, which takes 15 GiB of main memory each.
  fsdp_cpu_ram_efficient_loading: false
  # training.gradient_checkpointing does this.
  fsdp_activation_checkpointing: false
  fsdp_offload_params: false
