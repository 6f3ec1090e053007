"""A recurrent layer along time, so that a song's order can help to name its notes."""

from torch import Tensor, nn


class AlongTime(nn.Module):
    """A GRU that reads each row of a feature map both ways, and adds what it finds."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gru = nn.GRU(channels, channels // 2, batch_first=True, bidirectional=True)

    def forward(self, image: Tensor) -> Tensor:
        rows = image.permute(0, 2, 3, 1)
        return (rows + self.gru(rows.flatten(0, 1))[0].view_as(rows)).permute(0, 3, 1, 2)
