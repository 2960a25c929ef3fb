"""Later stages that transfer a model to a target language: on its own predictions, and on translations."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from accelerate.utils import gather_object
from datasets import Dataset

from ..core.records import Prediction, to_record
from ..data import to_dataset
from ..translation.projection import MIN_SCORE, LabelProjector
from .augmentation import build_target_component
from .corpus import iterate_records, sample_dataset
from .defaults import scale_epochs
from .sampling import MixtureDataset
from .supervised import SupervisedRun
from .trainer import SupervisedTrainer

logger = logging.getLogger(__name__)

_MAX_UNLABELLED_RECORDS = 200_000
_KEPT_FRACTION = 0.7
_LABELLED_PER_PSEUDO_LABELLED = 0.7
_MIN_LABELLED_EPOCHS, _MAX_LABELLED_EPOCHS = 0.5, 3.0


def run_self_training(
    run: SupervisedRun,
    trainer: SupervisedTrainer,
    create_trainer: Callable[..., SupervisedTrainer],
    epochs: float,
) -> SupervisedTrainer:
    """Continue from `trainer` on a mixture with pseudo-labelled records, and return the new trainer."""
    predicted = _predict_pseudo_labels(trainer, run.corpus.unlabelled)
    overrides = {"learning_rate": trainer.args.learning_rate / 2, "average_weights": False}
    return run_target_stage(run, trainer, create_trainer, predicted, epochs, "self-training", **overrides)


def run_target_stage(
    run: SupervisedRun,
    trainer: SupervisedTrainer,
    create_trainer: Callable[..., SupervisedTrainer],
    predicted: Dataset,
    epochs: float,
    stage_name: str,
    **overrides: Any,
) -> SupervisedTrainer:
    """Continue from `trainer` on its mixture plus the `predicted` records, and return the new trainer.

    `create_trainer` takes a data set and overrides of the arguments. `scale_epochs` scales `epochs`.
    """
    # Free the optimizer's state before this stage allocates its own.
    trainer.optimizer = trainer.lr_scheduler = None
    labelled = trainer.train_dataset
    # The labelled records keep the model from drifting.
    scale = _LABELLED_PER_PSEUDO_LABELLED * len(predicted) / len(labelled)
    scale = min(max(scale, _MIN_LABELLED_EPOCHS), _MAX_LABELLED_EPOCHS)
    components = [item._replace(size=math.ceil(scale * item.size)) for item in labelled.components]
    components.append(build_target_component(predicted, len(predicted), run.augmentation))
    dataset = MixtureDataset(components, run.seed)
    epoch_count = scale_epochs(epochs, len(dataset))
    trainer = create_trainer(
        dataset,
        output_dir=str(run.output.path / f"checkpoint-{stage_name}"),
        num_train_epochs=min(epoch_count, trainer.args.num_train_epochs or epoch_count),
        resume_from_checkpoint=None,
        **overrides,
    )
    run.run_trainer(trainer)
    return trainer


def _compute_confidence(prediction: Prediction) -> float:
    return prediction["intent_score"] * math.prod(slot["score"] for slot in prediction["slots"])


def _predict_pseudo_labels(trainer: SupervisedTrainer, unlabelled: Dataset) -> Dataset:
    sample = sample_dataset(unlabelled, _MAX_UNLABELLED_RECORDS)
    logger.info("Labelling %d unlabelled records.", len(sample))
    # Ranking within groups keeps easy intents and records without slots from displacing the rest.
    groups, kept = defaultdict(list), []
    for prediction in trainer.predict_records(iterate_records(sample)):
        groups[prediction["intent"], len(prediction["slots"])].append(prediction)
    for group in groups.values():
        kept += sorted(group, key=_compute_confidence, reverse=True)[: math.ceil(_KEPT_FRACTION * len(group))]
    return to_dataset(map(to_record, kept))


def project_translations(run: SupervisedRun, projector: LabelProjector) -> Dataset:
    """Return the run's translations with projected labels, except those with a low score."""
    corpus, locale = run.corpus, run.augmentation.translation_language
    projected = projector.project_corpus(iterate_records(corpus.train), corpus.translations, locale)
    # Rounding can differ between devices, so every process uses the records of the first.
    records = gather_object([[to_record(record) for record in projected if record["score"] >= MIN_SCORE]])[0]
    logger.log(
        logging.INFO if 2 * len(records) >= len(projected) else logging.WARNING,
        "Projected labels onto %d translations; %d have a score below %g and are left out.",
        *(len(projected), len(projected) - len(records), MIN_SCORE),
    )
    return to_dataset(records)


def run_translation_stage(
    run: SupervisedRun,
    trainer: SupervisedTrainer,
    create_trainer: Callable[..., SupervisedTrainer],
    epochs: float,
) -> SupervisedTrainer:
    """Project labels with the model of `trainer`, continue training on them, and return the new trainer."""
    records = project_translations(run, LabelProjector(trainer.model, trainer.processing_class))
    if not len(records):
        return trainer
    # Source-language validation does not measure what this stage improves, so it selects no checkpoint.
    overrides = {"load_best_model_at_end": False, "early_stopping_patience": None}
    overrides["average_weights"] = run.options.provided.get("average_weights", True)
    return run_target_stage(run, trainer, create_trainer, records, epochs, "translations", **overrides)
