"""An ordinary Flower client, which knows nothing of wasmtrain."""

from pathlib import Path

import numpy as np
from flwr.app import Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp

from fashion import mlp
from fashion.data import read_share

app = ClientApp()


def read_own(context: Context, split: str) -> tuple[np.ndarray, np.ndarray]:
    config = context.node_config
    return read_share(Path(str(config["data"])), split, int(config["share"]), int(config["shares"]))


@app.train()
def train(message: Message, context: Context) -> Message:
    weights, config = mlp.from_record(message.content["arrays"]), message.content["config"]
    x, y = read_own(context, "train")
    loss = mlp.train(weights, x, y, config["local-epochs"], config["batch-size"], config["lr"], config["server-round"])
    metrics = MetricRecord({"train_loss": loss, "num-examples": len(y)})
    return Message(RecordDict({"arrays": mlp.to_record(weights), "metrics": metrics}), reply_to=message)


@app.evaluate()
def evaluate(message: Message, context: Context) -> Message:
    x, y = read_own(context, "t10k")
    loss, accuracy = mlp.evaluate(mlp.from_record(message.content["arrays"]), x, y)
    metrics = MetricRecord({"eval_loss": loss, "eval_acc": accuracy, "num-examples": len(y)})
    return Message(RecordDict({"metrics": metrics}), reply_to=message)
