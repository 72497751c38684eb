"""Flower's own FedAvg. It sees weights and metrics, and no data."""

import time

from flwr.app import ConfigRecord, Context
from flwr.serverapp import Grid, ServerApp
from flwr.serverapp.strategy import FedAvg

from fashion import mlp

app = ServerApp()

# A node that is alive but never replies holds a round up for this long.
ROUND_SECONDS = 600


@app.main()
def main(grid: Grid, context: Context) -> None:
    config = context.run_config
    # FedAvg's own `min_available_nodes` would wait before every round, and so for ever once a page has closed.
    while len(list(grid.get_node_ids())) < int(config["nodes"]):
        time.sleep(1)

    result = FedAvg(min_available_nodes=1, min_train_nodes=1, min_evaluate_nodes=1).start(
        grid,
        mlp.to_record(mlp.initial_weights(seed=1)),
        num_rounds=int(config["rounds"]),
        timeout=ROUND_SECONDS,
        train_config=ConfigRecord({key: config[key] for key in ("local-epochs", "batch-size", "lr")}),
    )
    for number, metrics in result.evaluate_metrics_clientapp.items():
        print(f"Round {number}: accuracy {metrics['eval_acc']:.2%}")
