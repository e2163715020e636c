"""Small recognisers in the styles of other projects."""

import warnings

import torch
from torch import nn

CHARSET = tuple("abcdefghij")


class Net(nn.Module):
    """Reshapes by the sizes it sees, as hand-written models do, so a fixed export freezes them."""

    def __init__(self, ending="logits", steps_first=False, channels_last=False, classes=11):
        super().__init__()
        torch.manual_seed(0)
        self.ending, self.steps_first, self.channels_last = ending, steps_first, channels_last
        self.conv = nn.Conv2d(3, 8, 4, 4)
        self.norm = nn.BatchNorm2d(8)
        self.norm.running_mean.normal_()
        self.lstm = nn.LSTM(8, 6, bidirectional=True)
        self.layer_norm = nn.LayerNorm(12)
        self.linear = nn.Linear(12, classes)
        self.eval()

    def forward(self, images):
        images = images.permute(0, 3, 1, 2) if self.channels_last else images
        context, _ = self.lstm(self.norm(self.conv(images)).mean(2).permute(2, 0, 1))
        steps, lines, size = context.shape
        rows = self.layer_norm(context).reshape(steps * lines, size)
        scores = 3 * self.linear(rows).reshape(steps, lines, -1)
        if self.ending == "softmax":
            scores = scores.softmax(2)
        elif self.ending == "log_softmax":
            scores = scores.log_softmax(2)
        elif self.ending == "written out":
            scores = scores.exp() / scores.exp().sum(2, keepdim=True)
        return scores if self.steps_first else scores.transpose(0, 1)


def save_onnx(module, path, shape=(2, 3, 32, 128), dynamic=(0, 3), opset=17):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            (torch.zeros(shape),),
            path,
            input_names=["pixels"],
            output_names=["logits"],
            dynamic_axes={"pixels": {axis: f"size{axis}" for axis in dynamic}},
            opset_version=opset,
            dynamo=False,
        )
    return path
