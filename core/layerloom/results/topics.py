"""The results that a user may look for, and the names that they go by. No torch."""

from typing import NamedTuple


class Topic(NamedTuple):
    title: str
    synonyms: str = ""


TOPICS = {
    "scores": Topic(
        "Scores", "accuracy rmse mae r2 r² confidence prediction interval coverage baseline"
    ),
    "confusion": Topic("Confusion matrix"),
    "classes": Topic("Each class", "precision recall f1 sensitivity specificity"),
    "targets": Topic("Each target", "assay task"),
    "hits": Topic("Hits@k", "mrr rank links"),
    "roc": Topic("ROC", "auc curve"),
    "precision-recall": Topic("Precision and recall", "curve"),
    "threshold": Topic("Decision threshold", "cut-off cutoff"),
    "predicted": Topic("Predicted against actual", "scatter parity"),
    "residuals": Topic("Residuals", "errors"),
    "overlays": Topic("Worst images first", "masks boxes overlay segmentation detection"),
    "counts": Topic("Counts in each image", "objects boxes"),
    "worst": Topic("Worst mistakes", "errors outliers misclassified"),
    "importance": Topic("Permutation importance", "feature variable column"),
    "effect": Topic("Effect of a column", "partial dependence pdp ice individual curves"),
    "groups": Topic("Scores by a column", "group subgroup fairness stratified"),
    "calibration": Topic("Calibration", "reliability temperature probability"),
    "ahead": Topic("Forecast with its band", "future prediction interval"),
    "steps": Topic("Error by step ahead", "forecast horizon"),
    "methods": Topic("Methods paragraph", "paper write-up cite"),
}
