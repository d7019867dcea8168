"""The results that a user may look for, and the names that they go by. No torch."""

from typing import NamedTuple


class Topic(NamedTuple):
    title: str
    synonyms: str = ""


TOPICS = {
    "scores": Topic("Scores", "accuracy rmse mae metrics confidence interval baseline"),
    "confusion": Topic("Confusion matrix"),
    "classes": Topic("Each class", "precision recall f1 sensitivity specificity"),
    "roc": Topic("ROC", "auc curve"),
    "precision-recall": Topic("Precision and recall", "curve"),
    "threshold": Topic("Decision threshold", "cut-off cutoff"),
    "predicted": Topic("Predicted against actual", "scatter parity"),
    "residuals": Topic("Residuals", "errors"),
    "overlays": Topic("Worst images first", "masks boxes overlay segmentation detection"),
    "counts": Topic("Counts in each image", "objects boxes"),
    "worst": Topic("Worst mistakes", "errors outliers misclassified"),
    "importance": Topic("Permutation importance", "feature variable column"),
}
