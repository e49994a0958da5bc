"""A Ray head and two worker nodes on loopback. It prints its address, and kills a worker for each line it reads."""

import sys

from ray.cluster_utils import Cluster

small = {"object_store_memory": 80 * 2**20, "include_dashboard": False}
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, **small})
try:
    workers = [cluster.add_node(num_cpus=1, **small) for _ in range(2)]
    print(cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(workers.pop(), allow_graceful=False)
finally:
    cluster.shutdown()
