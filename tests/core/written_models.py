"""Models that write out what torch has modules for: attention, loops over cells, shuffles."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn


@dataclass
class Sizes:
    context: int = 64
    vocabulary: int = 11
    width: int = 8
    heads: int = 2
    bias: bool = True
    fused: bool = False


class CausalAttention(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.sizes = sizes
        self.c_attn = nn.Linear(sizes.width, 3 * sizes.width, sizes.bias)
        self.c_proj = nn.Linear(sizes.width, sizes.width, sizes.bias)
        self.drop = nn.Dropout(0.1)
        self.register_buffer("seen", torch.ones(1, 1, sizes.context, sizes.context).tril())

    def forward(self, x):
        batch, steps, width = x.size()
        q, k, v = (
            each.view(batch, steps, self.sizes.heads, -1).transpose(1, 2)
            for each in self.c_attn(x).split(width, dim=2)
        )
        if self.sizes.fused:
            y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            scores = (q @ k.transpose(-2, -1)) * (1.0 / math.sqrt(k.size(-1)))
            scores = scores.masked_fill(self.seen[:, :, :steps, :steps] == 0, float("-inf"))
            y = self.drop(F.softmax(scores, dim=-1)) @ v
        return self.c_proj(y.transpose(1, 2).contiguous().view(batch, steps, width))


class Head(nn.Module):
    """One of several, each with layers of its own, and scaled by the whole width."""

    def __init__(self, width, size):
        super().__init__()
        self.key, self.query, self.value = (nn.Linear(width, size, bias=False) for _ in range(3))
        self.register_buffer("tril", torch.ones(64, 64).tril())

    def forward(self, x):
        _, steps, width = x.shape
        scores = self.query(x) @ self.key(x).transpose(-2, -1) * width**-0.5
        scores = scores.masked_fill(self.tril[:steps, :steps] == 0, -1e9)
        return scores.softmax(-1) @ self.value(x)


class Heads(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        size = sizes.width // sizes.heads
        self.heads = nn.ModuleList(Head(sizes.width, size) for _ in range(sizes.heads))
        self.proj = nn.Linear(sizes.width, sizes.width)

    def forward(self, x):
        return self.proj(torch.cat([head(x) for head in self.heads], dim=-1))


class Block(nn.Module):
    def __init__(self, sizes, attention):
        super().__init__()
        width = sizes.width
        self.ln_1, self.attn, self.ln_2 = nn.LayerNorm(width), attention(sizes), nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 16), nn.GELU(), nn.Linear(16, width))

    def forward(self, x):
        x = x + self.attn(self.ln_1(x))
        return x + self.mlp(self.ln_2(x))


class Writer(nn.Module):
    def __init__(self, attention=CausalAttention, last=False, **sizes):
        super().__init__()
        sizes, self.last = Sizes(**sizes), last
        self.wte = nn.Embedding(sizes.vocabulary, sizes.width)
        self.wpe = nn.Embedding(sizes.context, sizes.width)
        self.h = nn.ModuleList(Block(sizes, attention) for _ in range(2))
        self.ln_f, self.lm_head = (
            nn.LayerNorm(sizes.width),
            nn.Linear(sizes.width, sizes.vocabulary),
        )

    def forward(self, idx, targets=None):
        x = self.wte(idx) + self.wpe(torch.arange(idx.size(1)))
        for block in self.h:
            x = block(x)
        x = self.ln_f(x)
        return self.lm_head(x[:, [-1], :] if self.last else x), None


class Interleaved(nn.Module):
    """Each head's query, key and value lie together. It also returns its shares."""

    def __init__(self):
        super().__init__()
        self.qkv, self.out, self.head = nn.Linear(6, 18), nn.Linear(6, 6), nn.Linear(6, 3)

    def forward(self, x):
        q, k, v = self.qkv(x).reshape(len(x), -1, 2, 9).permute(0, 2, 1, 3).chunk(3, dim=-1)
        shares = torch.einsum("bhid,bhjd->bhij", q / 3**0.5, k).softmax(3)
        y = torch.einsum("bhij,bhjd->bhid", shares, v).transpose(1, 2).flatten(2)
        return self.head(self.out(y).mean(1)), shares


class Windowed(nn.Module):
    """Its mask is not the causal one."""

    def __init__(self):
        super().__init__()
        self.q, self.head = nn.Linear(6, 6), nn.Linear(6, 3)
        self.register_buffer("far", torch.ones(5, 5).triu(2).bool())

    def forward(self, x):
        scores = (self.q(x) @ x.mT).masked_fill(self.far, -torch.inf)
        return self.head((scores.softmax(-1) @ x).mean(1))


class Stepped(nn.Module):
    def __init__(self, kind="LSTM", backwards=False):
        super().__init__()
        self.cell, self.head = getattr(nn, f"{kind}Cell")(6, 4), nn.Linear(4, 3)
        self.order = reversed if backwards else iter

    def forward(self, x):
        state = None
        for t in self.order(range(x.size(1))):
            state = self.cell(x[:, t], state)
        return self.head(state[0] if isinstance(state, tuple) else state)


class Stacked(nn.Module):
    """Two cells, and an answer at each step."""

    def __init__(self):
        super().__init__()
        self.lstm1, self.lstm2, self.linear = nn.LSTMCell(1, 5), nn.LSTMCell(5, 5), nn.Linear(5, 1)

    def forward(self, x):
        h1, c1, h2, c2 = (torch.zeros(x.size(0), 5) for _ in range(4))
        answers = []
        for step in x.split(1, dim=1):
            h1, c1 = self.lstm1(step, (h1, c1))
            h2, c2 = self.lstm2(h1, (h2, c2))
            answers += [self.linear(h2)]
        return torch.cat(answers, dim=1)


class Speller(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.cell = nn.Embedding(11, 4), nn.GRUCell(4, 5)
        self.drop, self.head = nn.Dropout(0.1), nn.Linear(5, 11)

    def forward(self, tokens):
        h, scores = tokens.new_zeros(len(tokens), 5, dtype=torch.float32), []
        for t in range(tokens.shape[1]):
            h = self.cell(self.table(tokens[:, t]), h)
            scores.append(self.head(self.drop(h)))
        return torch.stack(scores, 1)


class Unrolling(nn.Module):
    """An encoder's state starts a decoder, which reads its own answers."""

    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.GRUCell(6, 4), nn.GRUCell(6, 4)
        self.head = nn.Linear(4, 6)

    def forward(self, x):
        h, answers = None, []
        for step in x.unbind(1):
            h = self.encoder(step, h)
        y = x[:, -1]
        for _ in range(4):
            h = self.decoder(y, h)
            answers.append(y := self.head(h))
        return torch.stack(answers, 1).flatten(1).tanh()


class Leaky(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(10, 4)

    def forward(self, x, h):
        return 0.9 * h + 0.1 * self.mix(torch.cat([x, h], 1)).tanh()


class OwnCell(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = Leaky(), nn.Linear(4, 3)

    def forward(self, x):
        h = torch.zeros(len(x), 4)
        for step in x.transpose(0, 1):
            h = self.cell(step, h)
        return self.head(h)


class Shuffled(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.branch = nn.Conv2d(12, 12, 1), nn.Conv2d(6, 6, 1)
        self.down, self.deal, self.up = (
            nn.PixelUnshuffle(2),
            nn.ChannelShuffle(4),
            nn.PixelShuffle(2),
        )

    def forward(self, x):
        x = self.stem(self.down(x))
        for _ in range(2):
            kept, changed = x.chunk(2, dim=1)
            x = torch.cat([kept, self.branch(changed)], 1)
            batch, channels, *sides = x.shape
            x = x.view(batch, 2, channels // 2, *sides).transpose(1, 2).reshape(x.shape)
        return self.up(self.deal(x))


class Padded(nn.Module):
    """It hides the padding from its attention."""

    def __init__(self):
        super().__init__()
        self.table, self.norm, self.head = nn.Embedding(11, 8), nn.RMSNorm(8), nn.Linear(4, 3)
        self.parts = nn.ModuleList(nn.Linear(8, 8) for _ in range(4))

    def forward(self, tokens):
        mask, x = (tokens != 0)[:, None, None], self.norm(self.table(tokens))
        q, k, v = (each(x).view(len(x), -1, 2, 4).transpose(1, 2) for each in self.parts[:3])
        shares = (q @ k.mT / 2).masked_fill(mask == 0, -1e9).softmax(-1)
        return self.head(F.glu(self.parts[3]((shares @ v).transpose(1, 2).flatten(2))[:, 0]))


class Skipping(nn.Module):
    """Stochastic depth, on a branch so faint that a wrong factor would hardly show."""

    def __init__(self):
        super().__init__()
        self.branch, self.head = nn.Linear(6, 6), nn.Linear(6, 3)

    def forward(self, x):
        branch = 1e-5 * self.branch(x)
        if self.training:
            branch = branch / 0.99 * (0.99 + torch.rand(len(x), 1)).floor()
        return self.head(x + branch)
