"""The example's ServerApp, which here also writes down each round's replies and their aggregate."""

import json
import os
from pathlib import Path

from fashion import server_app
from flwr.serverapp.strategy import FedAvg


def show(record):
    return {name: {"data": array.numpy().ravel().tolist(), "shape": array.shape} for name, array in record.items()}


class RecordingFedAvg(FedAvg):
    def aggregate_train(self, server_round, replies):
        sent = [{"arrays": show(each.content["arrays"]), "metrics": dict(each.content["metrics"])} for each in replies]
        mean, metrics = super().aggregate_train(server_round, replies)
        file = Path(os.environ["FLWR_HOME"]) / f"round-{server_round}.json"
        file.write_text(json.dumps({"replies": sent, "mean": show(mean)}))
        return mean, metrics


server_app.FedAvg = RecordingFedAvg
app = server_app.app
