"""The supervised flow, from data sources to a saved model and its scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from transformers import set_seed

from ..core.errors import InputError
from ..data import DataOptions, Source
from ..initialization import bert
from ..initialization.architectures import Architecture, select_architecture
from ..initialization.checkpoint import check_labels_present, read_trained_config
from ..integrations.trainer import Scores
from .arguments import TRAIN_ARGUMENT_CLASSES, DataArguments, Options, collect_options
from .augmentation import build_mixture
from .corpus import load_corpus
from .sampling import MixtureDataset
from .supervised import SupervisedRun
from .trainer import SupervisedTrainer
from .training_arguments import SluTrainingArguments
from .transfer import run_self_training, run_translation_stage


def train(
    train_data: Source | Sequence[Source],
    output_dir: str | Path,
    *,
    eval_data: Source | Sequence[Source] | None = None,
    test_data: Source | Sequence[Source] | None = None,
    model_name_or_path: str | Path | None = None,
    architecture: str | None = None,
    target_language: str | Sequence[str] | None = None,
    **keywords: Any,
) -> dict[str, Scores]:
    """Train a model, calibrate it, score it and save it.

    Args:
        train_data: Labelled utterances: files, directories, corpus names, Hub ids or `Dataset` objects.
        output_dir: The directory for the model.
        eval_data: Validation data. By default, the validation split of `train_data` or held-out records.
        test_data: Data to score the finished model on.
        model_name_or_path: An encoder, a language model, or a trained model to continue from.
        architecture: "bert" or "bilstm". By default, `model_name_or_path` determines it.
        target_language: Tags of the languages to transfer to, such as "hi".
        **keywords: Any other option of `hf-slu train`: a field of `DataArguments`, `DataOptions`,
            `AugmentationArguments`, `SluTrainingArguments`, or `BertArguments` or `BiLstmArguments`.

    Returns:
        The scores of each validation and test set, by name.

    Raises:
        InputError: If an option or the data is invalid.
    """
    family, options = parse_train_options(collect_options(**locals()))
    model_arguments = options.parse_arguments(family.ARGUMENTS)
    if "translations" in options.provided and not (
        family.IS_MULTILINGUAL or "target_language" in options.provided
    ):
        raise InputError(f"a {family.NAME} model needs `target_language` to learn to read `translations`")
    base_config = read_trained_config(options.provided.get("model_name_or_path"))
    run = SupervisedRun("train", options, base_config, is_continued=bool(base_config))
    with run.start():
        corpus = run.corpus
        labels = corpus.collect_labels() | run.get_shared_config()
        if run.has_training_steps and not model_arguments.allow_missing_labels:
            check_labels_present(base_config, labels)
            run.check_out_of_scope_present()
        dataset = MixtureDataset(build_mixture(corpus, run.augmentation, family.IS_MULTILINGUAL), run.seed)
        if model_arguments.domain_loss_weight == 0:
            labels |= {"domains": [], "domains_of_intent": {}}
        set_seed(run.seed)
        model, tokenizer = family.build_model(
            model_arguments,
            labels,
            run.iterate_vocabulary_texts(dataset),
            run.list_languages(),
            corpus.count_in_scope_records(),
        )

        def create_trainer(dataset: MixtureDataset, **overrides: Any) -> SupervisedTrainer:
            defaults = family.get_training_defaults(options.values, model, len(corpus.train), len(dataset))
            args = run.create_arguments(len(dataset), defaults, **overrides)
            return SupervisedTrainer(model, args, None, dataset, corpus.validation, tokenizer)

        trainer = create_trainer(dataset)
        run.fit_model(trainer)
        if corpus.translations:
            trainer = run_translation_stage(run, trainer, create_trainer, family.REFERENCE_EPOCHS)
        if corpus.unlabelled is not None:
            trainer = run_self_training(run, trainer, create_trainer, family.REFERENCE_EPOCHS / 3)
        run.fit_held_out(trainer)
        family.finalize_model(model)
        scores = run.calibrate_and_score(trainer)
        card_data = run.build_card_data(model.config, scores, family.NAME, model_arguments.model_name_or_path)
        run.save_and_push(trainer, card_data)
    return scores


def parse_train_options(provided: Mapping[str, Any]) -> tuple[Architecture, Options]:
    """Return the architecture that the options select, and the options merged with its defaults."""
    family, model_type = select_architecture(provided)
    argument_classes = (*TRAIN_ARGUMENT_CLASSES, DataOptions, SluTrainingArguments)
    return family, Options(provided, family.get_defaults(provided, model_type), argument_classes)


def resolve_intent_head(provided: Mapping[str, Any]) -> str | None:
    """Return the `intent_head` that `train` gives a new model with these options, or None for a BiLSTM."""
    family, options = parse_train_options(provided)
    if family.NAME != bert.NAME:
        return None
    arguments, data = options.parse_arguments(family.ARGUMENTS), options.parse_arguments(DataArguments)
    if arguments.intent_head:
        return arguments.intent_head
    corpus = load_corpus(data, options.parse_arguments(DataOptions))
    corpus.out_of_scope_intent = data.out_of_scope_intent
    intents = corpus.collect_labels()["intents"]
    return bert.select_intent_head(arguments, intents, corpus.count_in_scope_records())
