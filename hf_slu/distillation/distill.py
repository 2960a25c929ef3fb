"""The distillation flow, from a teacher and data sources to a saved student and its scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import set_seed

from ..data import DataOptions, Source
from ..initialization import bilstm
from ..integrations.trainer import Scores
from ..training.arguments import (
    DISTILL_ARGUMENT_CLASSES,
    BiLstmArguments,
    Options,
    StudentArguments,
    collect_options,
)
from ..training.augmentation import build_mixture, build_target_component
from ..training.defaults import scale_epochs
from ..training.sampling import MixtureDataset
from ..training.supervised import SupervisedRun
from ..training.training_arguments import SluTrainingArguments
from ..training.transfer import project_translations
from ..translation.projection import LabelProjector
from .data import add_soft_targets
from .teacher import Teacher
from .trainer import StudentTrainer

_REFERENCE_EPOCHS = 24


def distill(
    teacher: str | Path,
    train_data: Source | Sequence[Source],
    output_dir: str | Path,
    *,
    unlabelled_data: Source | Sequence[Source] | None = None,
    max_size: str | int | None = None,
    **keywords: Any,
) -> dict[str, Scores]:
    """Train a BiLSTM on a teacher's outputs, calibrate it, score it and save it.

    Args:
        teacher: The directory or Hub id of a trained model.
        train_data: Labelled utterances: files, directories, corpus names, Hub ids or `Dataset` objects.
        output_dir: The directory for the student.
        unlabelled_data: Utterances that the teacher labels.
        max_size: The maximum size of the student's export, such as "500kB". The default is "1MB".
        **keywords: Any other option of `hf-slu distill`: a field of `DataArguments`, `DataOptions`,
            `AugmentationArguments`, `StudentArguments` or `SluTrainingArguments`.

    Returns:
        The scores of each validation and test set, by name.

    Raises:
        InputError: If an option or the data is invalid, or no student fits in `max_size`.
    """
    provided = collect_options(**locals())
    argument_classes = (*DISTILL_ARGUMENT_CLASSES, DataOptions, SluTrainingArguments)
    # A vocabulary of the student's own, which `tokenizer` asks for, has no encoder features.
    defaults: dict[str, Any] = {
        "max_size": "1MB",
        "embedding_init": "random" if "tokenizer" in provided else "encoder",
    }
    options = Options(provided, defaults | bilstm.get_defaults(defaults | provided, None), argument_classes)
    student = options.parse_arguments(StudentArguments)
    teacher_model = Teacher(student.teacher)
    run = SupervisedRun("distill", options, teacher_model.config)
    with run.start():
        corpus = run.corpus
        teacher_model.check_labels(corpus.collect_labels())
        corpus.reader.digest.update(teacher_model.digest.encode())
        components = build_mixture(corpus, run.augmentation, bilstm.IS_MULTILINGUAL)
        if corpus.translations:
            projected = project_translations(run, LabelProjector.from_pretrained(teacher_model.directory))
            if len(projected):
                components.append(build_target_component(projected, len(projected), run.augmentation))
        components = add_soft_targets(components, run, teacher_model, student.synthetic_rows)
        dataset = MixtureDataset(components, run.seed)
        texts = list(run.iterate_vocabulary_texts(dataset))
        set_seed(run.seed)
        labels = teacher_model.get_labels() | run.get_shared_config()
        arguments = options.parse_arguments(BiLstmArguments)
        model, tokenizer = bilstm.build_model(arguments, labels, texts, run.list_languages())

        record_count = len(corpus.train) + len(corpus.unlabelled or ())
        defaults = bilstm.get_training_defaults(options.values, model, record_count, len(dataset))
        defaults["num_train_epochs"] = scale_epochs(_REFERENCE_EPOCHS, record_count)
        args = run.create_arguments(len(dataset), defaults)
        trainer = StudentTrainer(model, args, None, dataset, corpus.validation, tokenizer)
        run.fit_model(trainer)
        run.fit_held_out(trainer)
        bilstm.finalize_model(model)
        scores = run.calibrate_and_score(trainer)
        run.save_and_push(trainer, run.build_card_data(model.config, scores, bilstm.NAME, student.teacher))
    return scores
