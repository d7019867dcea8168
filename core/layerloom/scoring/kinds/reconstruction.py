"""An autoencoder's own input."""

import numpy as np

from layerloom.project.schema import DataField
from layerloom.runtime.model.source import Array
from layerloom.scoring.kinds.numbers import Numbers
from layerloom.scoring.target import Batch, Fitting, Rival, Tensor

_MOST_COMPONENTS = 64


class Reconstruction(Numbers):
    mistakes_title = "Largest reconstruction errors"

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.role == "input"

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        return super().summarise(result, truth, keep=False)

    @property
    def is_calibrated(self) -> bool:
        return False

    def rivals(self, fitting: Fitting) -> list[Rival]:
        return []

    def classical(self, fitting: Fitting) -> Rival:
        from sklearn.decomposition import PCA

        values = self.truth_in(fitting.batch)
        most = min(len(values) - 1, values.shape[1] // 2, _MOST_COMPONENTS)
        size = max(1, min(fitting.code_size, most))
        # Pixels share one scale, and columns do not.
        scale = 1 if self.output.shape[1:] else np.where(values.std(0) > 0, values.std(0), 1)
        model = PCA(size, random_state=0).fit(values / scale)

        def predict(batch: Batch) -> Array:
            # The input may be noisy, while the target is clean.
            given = next(e.name for e in self.signature.inputs if e.field == self.output.field)
            codes = model.transform(batch[given].flatten(1).float().cpu().numpy() / scale)
            return np.asarray(model.inverse_transform(codes) * scale)

        return self.rival(f"PCA with {size} components", fitting, predict)
