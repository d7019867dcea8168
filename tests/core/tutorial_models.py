"""Models in the styles that tutorials use, to be imported. SHAPES has each one's input."""

import math

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

SHAPES = {}


def takes(*shapes):
    def note(kind):
        SHAPES[kind.__name__] = shapes
        return kind

    return note


@takes((1, 28, 28))
class Digits(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 4, 3, 1), nn.Conv2d(4, 8, 3, 1)
        self.drop = nn.Dropout2d(0.25)
        self.fc1, self.fc2 = nn.Linear(1152, 16), nn.Linear(16, 10)

    def forward(self, x):
        x = F.max_pool2d(self.conv2(F.relu(self.conv1(x))).relu(), 2)
        x = self.drop(x).view(-1, 1152)
        x = F.dropout(F.relu(self.fc1(x)), training=self.training)
        return F.log_softmax(self.fc2(x), dim=1)


@takes((1, 28, 28))
class Perceptron(nn.Module):
    def __init__(self):
        super().__init__()
        self.flatten = nn.Flatten()
        self.stack = nn.Sequential(
            nn.Linear(784, 16), nn.BatchNorm1d(16), nn.PReLU(), nn.Linear(16, 10), nn.Softmax(1)
        )

    def forward(self, x):
        assert x.dim() == 4
        return self.stack(self.flatten(x / 255.0 - 0.5))


class BasicBlock(nn.Module):
    def __init__(self, given, planes, stride=1):
        super().__init__()
        self.conv1 = nn.Conv2d(given, planes, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(planes)
        self.conv2 = nn.Conv2d(planes, planes, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(planes, eps=1e-3)
        self.relu = nn.ReLU(inplace=True)
        self.shortcut = nn.Sequential()
        if stride != 1:
            self.shortcut = nn.Sequential(
                nn.Conv2d(given, planes, 1, stride, bias=False), nn.BatchNorm2d(planes)
            )

    def forward(self, x):
        out = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        out += self.shortcut(x)
        self.relu(out)
        return out


@takes((3, 16, 20))
class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = nn.Conv2d(3, 4, 3, padding="same")
        self.layer1 = nn.Sequential(BasicBlock(4, 4), BasicBlock(4, 4))
        self.layer2 = nn.Sequential(BasicBlock(4, 8, 2), BasicBlock(8, 8))
        self.pool, self.fc = nn.AdaptiveAvgPool2d((1, 1)), nn.Linear(8, 5)

    def forward(self, x):
        out = self.pool(self.layer2(self.layer1(self.conv1(x))))
        return self.fc(out.reshape(out.size(0), -1))


@takes((3, 15, 15))
class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide = nn.Conv2d(3, 4, (1, 5), padding=(0, 2))
        self.mirrored = nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect")
        self.gate = nn.Sequential(nn.Linear(8, 2), nn.ReLU6(), nn.Linear(2, 8), nn.Sigmoid())
        self.pool = nn.MaxPool2d(2, ceil_mode=True)
        self.norm, self.head = nn.InstanceNorm2d(8), nn.Conv2d(8, 3, 1)

    def forward(self, x):
        x = torch.cat((self.wide(x), F.hardswish(self.mirrored(x))), 1)
        batch, channels, _, _ = x.shape
        x = x * self.gate(x.mean((2, 3))).view(batch, channels, 1, 1).expand_as(x)
        x = x.view(batch, 2, 4, -1).transpose(1, 2).reshape(x.shape)
        x = self.head(self.norm(self.pool(x - x.tanh())))
        return F.avg_pool2d(F.gelu(x), x.size()[2:]).squeeze()


@takes((1, 28, 28))
class RowReader(nn.Module):
    def __init__(self, hidden=8, layers=2):
        super().__init__()
        self.hidden, self.layers = hidden, layers
        self.lstm = nn.LSTM(28, hidden, layers, batch_first=True, dropout=0.1)
        self.fc = nn.Linear(hidden, 10)

    def forward(self, x):
        x = x.reshape(-1, 28, 28)
        h0 = torch.zeros(self.layers, x.size(0), self.hidden).to(x.device)
        out, _ = self.lstm(x, (h0.detach(), torch.zeros_like(h0)))
        return self.fc(out[:, -1, :])


@takes((9,))
class Sentiment(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(30, 6, padding_idx=0)
        self.lstm = nn.LSTM(6, 5, num_layers=2, bidirectional=True, batch_first=True)
        self.fc = nn.Linear(10, 1)

    def forward(self, text):
        _, (hidden, _) = self.lstm(self.embedding(text))
        return torch.sigmoid(self.fc(torch.cat((hidden[-2, :, :], hidden[-1, :, :]), dim=1)))


@takes((9,))
class Packing(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.fc = nn.Embedding(30, 6), nn.Linear(10, 3)
        self.rnn = nn.GRU(6, 5, bidirectional=True)

    def forward(self, text, text_lengths):
        packed = pack_padded_sequence(
            self.embedding(text), text_lengths.cpu(), enforce_sorted=False
        )
        output, hidden = self.rnn(packed)
        output, _ = pad_packed_sequence(output)
        return self.fc(hidden.transpose(0, 1).reshape(hidden.shape[1], -1))


@takes((7, 3))
class Forecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.RNN(3, 4, nonlinearity="relu", bias=False)
        self.score, self.out = nn.Linear(4, 1), nn.Linear(4, 1)

    def forward(self, x):
        steps = self.rnn(x.permute(1, 0, 2))[0].permute(1, 0, 2)
        return self.out((F.softmax(self.score(steps), dim=1) * steps).sum(dim=1)).squeeze(-1)


@takes((8,))
class Characters(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.fc = nn.Embedding(12, 4), nn.Linear(6, 12)
        self.lstm = nn.LSTM(4, 6, batch_first=True)

    def forward(self, x, hidden):
        out, hidden = self.lstm(self.embed(x), hidden)
        return self.fc(out.contiguous().view(-1, 6)), hidden


@takes((10,))
class TextConvolutions(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.fc = nn.Embedding(20, 5), nn.Linear(6, 2)
        self.convs = nn.ModuleList(nn.Conv2d(1, 3, (size, 5)) for size in (2, 3))

    def forward(self, x):
        x = self.embedding(x).unsqueeze(1)
        maps = [F.relu(conv(x)).squeeze(3) for conv in self.convs]
        return self.fc(torch.cat([F.max_pool1d(m, m.shape[2]).squeeze(2) for m in maps], 1))


@takes((6,))
class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.fc = nn.Embedding(20, 8), nn.Linear(8, 4)
        angles = torch.arange(50)[:, None] * torch.exp(torch.arange(0, 8, 2) * -math.log(1e4) / 8)
        self.register_buffer("pe", torch.stack([angles.sin(), angles.cos()], 2).flatten(1))
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    def forward(self, tokens):
        x = self.embedding(tokens) * math.sqrt(8) + self.pe[: tokens.size(1)]
        return self.fc(self.encoder(x, src_key_padding_mask=tokens == 0).max(dim=1).values)


@takes((3, 8, 8))
class Patches(nn.Module):
    def __init__(self):
        super().__init__()
        self.patch, self.norm = nn.Conv2d(3, 8, 4, 4), nn.LayerNorm(8)
        self.token = nn.Parameter(torch.randn(1, 1, 8))
        self.places = nn.Parameter(torch.zeros(1, 5, 8))
        self.qkv, self.head = nn.Linear(8, 24), nn.Linear(8, 3)
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)

    def forward(self, x):
        x = self.patch(x).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(len(x), -1, -1), x], 1) + self.places
        q, k, v = self.qkv(self.norm(x)).view(-1, 5, 3, 2, 4).permute(2, 0, 3, 1, 4)
        scores = (q @ k.transpose(-2, -1) / 2).masked_fill(torch.ones(5, 5).tril() == 0, -math.inf)
        x = x + (scores.softmax(-1) @ v).transpose(1, 2).reshape(-1, 5, 8)
        return self.head((x + self.attention(x, x, x)[0])[:, 0])


@takes((4, 4))
class Turning(nn.Module):
    """Square, so that a wrong turn of its sequence would still fit."""

    def __init__(self):
        super().__init__()
        self.lstm, self.qkv = nn.LSTM(4, 4, batch_first=True), nn.Linear(4, 12)
        self.conv, self.out = nn.Conv1d(4, 4, 3, padding=1), nn.Linear(72, 3)

    def forward(self, x):
        x = self.lstm(x)[0]
        q, k, v = self.qkv(x).chunk(3, -1)
        attended = (q @ k.mT).softmax(-1) @ v
        signal = self.conv((attended + x.mT).mT)
        joined = torch.cat([signal.mT @ signal, x.mT * signal.mT], 2)
        folded = signal.view(-1, 2, 2, 4).transpose(1, 3).tanh()
        parts = joined, signal, folded, signal.mT[:, 1:3].tanh()
        return self.out(torch.cat([each.flatten(1) for each in parts], 1))


@takes((1, 28, 28))
class Autoencoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Conv2d(1, 4, 3, stride=2, padding=1), nn.LeakyReLU(0.2), nn.MaxPool2d(2, 2),
            nn.Flatten(), nn.Linear(196, 5),
        )  # fmt: skip
        self.decoder = nn.Sequential(
            nn.Linear(5, 196), nn.ReLU(True), nn.Unflatten(1, (4, 7, 7)),
            nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
            nn.ConvTranspose2d(4, 1, 3, stride=2, padding=1, output_padding=1), nn.Sigmoid(),
        )  # fmt: skip

    def forward(self, x):
        code = self.encoder(x)
        return code, self.decoder(code)


@takes((1, 28, 28))
class Variational(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(784, 12), nn.Linear(3, 784)
        self.mean, self.variance = nn.Linear(12, 3), nn.Linear(12, 3)

    def forward(self, x):
        hidden = F.relu(self.fc1(x.view(-1, 784)))
        mu, logvar = self.mean(hidden), self.variance(hidden)
        deviation = torch.exp(0.5 * logvar)
        return torch.sigmoid(self.fc2(mu + torch.randn_like(deviation) * deviation)), mu, logvar


@takes((6, 2))
class SeriesAutoencoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.GRU(2, 3, batch_first=True)
        self.decoder, self.out = nn.GRU(3, 3, batch_first=True), nn.Linear(3, 2)

    def forward(self, x):
        state = self.encoder(x)[1]
        steps = state[-1].unsqueeze(1).repeat(1, x.shape[1], 1)
        return self.out(self.decoder(steps, state)[0])


@takes((1, 12, 12))
class Segmenter(nn.Module):
    def __init__(self):
        super().__init__()
        self.down, self.middle = nn.Conv2d(1, 4, 3), nn.Conv2d(4, 4, 3)
        self.out = nn.Conv2d(8, 2, 1)

    def forward(self, x):
        skip = self.down(x)
        up = F.interpolate(self.middle(F.avg_pool2d(skip, 2)), scale_factor=2)
        gap = skip.size(2) - up.size(2) - 2
        return self.out(torch.cat([skip[:, :, 1:-1, 1:-1], F.pad(up, [gap // 2] * 4)], dim=1))


class Down(nn.Module):
    def __init__(self, channels_in, channels):
        super().__init__()
        self.conv = nn.Conv2d(channels_in, channels, 3, padding=1)

    def forward(self, x):
        skip = F.relu(self.conv(x))
        return skip, F.max_pool2d(skip, 2)


class Up(nn.Module):
    def __init__(self, channels_in, channels):
        super().__init__()
        self.up = nn.ConvTranspose2d(channels_in, channels, 2, stride=2)
        self.conv = nn.Conv2d(2 * channels, channels, 3, padding=1)

    def forward(self, x, skip):
        return F.relu(self.conv(torch.cat([skip, self.up(x)], dim=1)))


@takes((1, 8, 8))
class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down1, self.down2, self.up2, self.up1 = Down(1, 3), Down(3, 5), Up(5, 5), Up(5, 3)
        self.out = nn.Conv2d(3, 2, 1)

    def forward(self, x):
        near, x = self.down1(x)
        far, x = self.down2(x)
        return self.out(self.up1(self.up2(x, far), skip=near))


@takes((5,), (5,))
class Siamese(nn.Module):
    def __init__(self):
        super().__init__()
        self.tower = nn.Sequential(nn.Linear(5, 4), nn.Tanh())
        self.again, self.out = nn.Linear(4, 4), nn.Linear(4, 2)

    def forward(self, left, right):
        apart = torch.abs(self.tower(left) - self.tower(right))
        return self.out(self.again(F.elu(self.again(apart))))


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.lstm, self.tags = nn.Embedding(9, 6), nn.LSTM(6, 6), nn.Linear(6, 3)

    def forward(self, sentence):
        out, _ = self.lstm(self.words(sentence).view(len(sentence), 1, -1))
        return F.log_softmax(self.tags(out.view(len(sentence), -1)), dim=1)


class Denoising(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.Linear(9, 4), nn.Linear(2, 9)

    def forward(self, x):
        if self.training:
            x = x + 0.3 * torch.randn(x.shape)
        mean, log_deviation = self.encoder(x).chunk(2, dim=-1)
        return self.decoder(torch.distributions.Normal(mean, log_deviation.exp()).rsample())
