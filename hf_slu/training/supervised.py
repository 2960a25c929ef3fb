"""The steps that `train` and `distill` share."""

import copy
import logging
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import batched
from typing import Any

from datasets import concatenate_datasets

from ..core.errors import InputError
from ..core.text_encoding import compute_probe_ids
from ..data import DataOptions, get_corpus_credit, locate_long_text_errors
from ..data.sources.resolution import get_source_name
from ..integrations.trainer import Scores
from ..languages import get_language_code, is_english
from ..reporting.cards import TRACKS, DataSource, ModelCardData
from ..translation.files import read_translations
from .arguments import AugmentationArguments, DataArguments, Options
from .augmentation import reorder_records
from .calibration import Calibration, apply_calibration, compute_intent_logits, fit_calibration
from .corpus import TRAIN_ROWS, Corpus, iterate_records, iterate_texts, load_corpus, sample_dataset
from .holdout import parse_bucket_bitmap
from .run import TrainingRun
from .sampling import MixtureComponent, MixtureDataset
from .trainer import SupervisedTrainer

logger = logging.getLogger(__name__)

_MAX_VOCABULARY_EXAMPLES = 300_000
_MAX_CALIBRATION_RECORDS = 1000
_MIN_RECALIBRATION_RECORDS = 20
_MIN_REFIT_STEPS = 60
_REFIT_REPEATS = 3  # of each held-out record in an epoch of the last stage


class SupervisedRun(TrainingRun):
    """A run on labelled records. `start` reads `corpus`.

    Args:
        command_name: The flow's subcommand, for the model card.
        options: The options of the call.
        base_config: The config of the teacher, or of the trained model that the run continues from.
        is_continued: Whether the run continues from that model's weights.
    """

    corpus: Corpus

    def __init__(
        self, command_name: str, options: Options, base_config: Mapping[str, Any], is_continued: bool = False
    ) -> None:
        self.data = options.parse_arguments(DataArguments)
        self.augmentation = options.parse_arguments(AugmentationArguments)
        self.base_config, self.is_continued = base_config, is_continued
        self._validation_results: tuple[dict[str, Scores], Calibration] | None = None
        super().__init__(command_name, options)

    @contextmanager
    def start(self) -> Iterator[None]:
        """Also read the corpus, and add the file and the line to an error for a text that is too long."""
        data, data_options = self.data, self.options.parse_arguments(DataOptions)
        sources = [*data.train_data, *data.eval_data, *data.test_data, *data.unlabelled_data]
        sources += [data.target_examples, self.augmentation.translations]
        bitmap = self.base_config.get("trained_text_buckets")
        with super().start(), locate_long_text_errors(sources, data_options):
            buckets = parse_bucket_bitmap(bitmap) if self.is_continued else None
            self.corpus = load_corpus(data, data_options, buckets, self.augmentation.target_language)
            self.corpus.out_of_scope_intent = self._get_out_of_scope_intent()
            if self.augmentation.translations is not None or self.augmentation.translation_model:
                self._load_translations()
            yield

    def _get_out_of_scope_intent(self) -> str | None:
        if not (name := self.data.out_of_scope_intent):
            return self.base_config.get("out_of_scope_intent")
        intents = set(self.corpus.train.unique("intent"))
        if name not in intents or len(intents) == 1:
            raise InputError(
                f"`out_of_scope_intent` is {name!r}, which must be one of several intents in `train_data`"
            )
        if name in self.base_config.get("intents", ()):
            raise InputError(
                f"`out_of_scope_intent` is {name!r}, which the starting model has as an ordinary intent"
            )
        return name

    def check_out_of_scope_present(self) -> None:
        """Raise if the starting model's out-of-scope intent has no record, so that it would be forgotten."""
        name = self.base_config.get("out_of_scope_intent")
        if name and self.corpus.out_of_scope_intent not in self.corpus.train.unique("intent"):
            raise InputError(
                f"`train_data` has no record for the model's out-of-scope intent {name!r}, so it would be "
                "forgotten: add those records to `train_data`, or pass `allow_missing_labels`"
            )

    def get_shared_config(self) -> dict[str, Any]:
        """Return the config values, other than label lists, that the corpus adds to the base model's."""
        definitions, base_config = self.corpus.slot_definitions, self.base_config
        return {
            "slot_values": base_config.get("slot_values", {}) | self.corpus.all_slot_values,
            "slot_types": base_config.get("slot_types", {}) | definitions.slot_types,
            "slot_patterns": base_config.get("slot_patterns", {}) | definitions.slot_patterns,
            "slot_values_steer_decoding": True,
            "out_of_scope_intent": self.corpus.out_of_scope_intent,
            "trained_text_buckets": self.corpus.trained_text_buckets,
        }

    def create_arguments(self, example_count: int, defaults: Mapping[str, Any], **overrides: Any) -> Any:
        selects_checkpoint = self.options.provided.keys() & {
            "metric_for_best_model",
            "early_stopping_patience",
        }
        if self.corpus.refit_records is not None and not selects_checkpoint:
            # On so few validation records, the best checkpoint would be chosen by noise.
            defaults = {**defaults, "load_best_model_at_end": False}
        return super().create_arguments(example_count, defaults, **overrides)

    def _load_translations(self) -> None:
        """Set `corpus.translations`. Held-out rows are not in `corpus.train`, so theirs are not used."""
        arguments, corpus, reader = self.augmentation, self.corpus, self.corpus.reader
        languages = {get_language_code(tag) for tag in arguments.target_language if not is_english(tag)}
        if len(languages) > 1:
            raise InputError(
                f"translations are for one `target_language`, not {', '.join(sorted(languages))}"
            )
        if name := arguments.translation_model:
            from ..translation.machine_translation import translate_records

            if not (tag := arguments.translation_language):
                raise InputError("`translation_model` needs a `target_language` other than English")
            role, corpus.translations = (
                "machine translations",
                translate_records(iterate_records(corpus.train), name, tag),
            )
        else:
            row_count, name = len(reader.train_row_mask), get_source_name(arguments.translations)
            texts = read_translations(arguments.translations, row_count, reader.options, self.data.split)
            role, corpus.translations = "translations", [texts[index] for index in corpus.train_row_indices]
        reader.digest.update(repr(corpus.translations).encode())
        reader.sources.append(
            DataSource(name, role, sum(map(bool, corpus.translations)), get_corpus_credit(name))
        )

    def list_languages(self) -> list[str]:
        """Return the tags of the model's languages. Train records without a locale count as English."""
        locales = self.corpus.reader.locales
        has_english = not locales["train"] or self.augmentation.target_language
        return [
            *sorted(locales["train"] | {"en"} if has_english else locales["train"]),
            *sorted(locales["unlabelled"]),
            *self.augmentation.target_language,
        ]

    def iterate_vocabulary_texts(self, dataset: MixtureDataset) -> Iterator[str]:
        """Yield the augmented texts of one epoch, and the texts that later stages train on."""
        stride = math.ceil(len(dataset) / _MAX_VOCABULARY_EXAMPLES)
        for keys in batched(range(0, len(dataset), stride), 1000, strict=False):
            examples = dataset.__getitems__(keys)
            yield from (example["text"] for example in examples if "is_gibberish" not in example)
        yield from filter(None, self.corpus.translations)
        for other_dataset in filter(None, (self.corpus.refit_records, self.corpus.unlabelled)):
            yield from iterate_texts(other_dataset)

    def fit_model(self, trainer: SupervisedTrainer) -> None:
        """Validate the corpus against the trainer's model, then start or resume training."""
        config, corpus = trainer.model.config, self.corpus
        config.probe_pieces = compute_probe_ids(trainer.processing_class.backend_tokenizer)
        config.update(self.get_shared_config())
        # `calibrate_and_score` adds the held-out rows' synonyms, after those rows are scored.
        config.slot_values = self.base_config.get("slot_values", {}) | corpus.slot_definitions.slot_values
        induces_lexicon = bool(self.augmentation.translation_language and not self.augmentation.lexicon)
        config.uses_wordfreq |= induces_lexicon or corpus.slot_definitions.uses_wordfreq
        config.uses_wordfreq |= self.base_config.get("uses_wordfreq", False)
        self._record_track(config)
        if unknown := ", ".join(sorted(config.slot_values.keys() - config.slot_labels)):
            logger.warning("There are slot values for labels that no train record has: %s", unknown)
        # Creating a predictor validates the slot types and patterns.
        trainer.model.create_predictor(trainer.processing_class)
        corpus.check_lengths(trainer.data_collator.text_encoder)
        self.record_fingerprint(trainer, corpus.reader.digest.hexdigest())
        logger.info("Training on %d records, with %d intents.", len(corpus.train), len(config.intents))
        if self.has_training_steps:
            trainer.update_prototypes()
        elif self._has_new_prototypes(config):
            self._check_prototypes_kept()
            trainer.update_prototypes()
        self.run_trainer(trainer)

    def _check_prototypes_kept(self) -> None:
        """Raise if data that lacks some of the starting model's intents would replace others' prototypes."""
        trained_intents = set(self.base_config.get("intents", ()))
        replaced = sorted(trained_intents.intersection(self.corpus.train.unique("intent")))
        if 0 < len(replaced) < len(trained_intents) and not self.options.values.get("allow_missing_labels"):
            raise InputError(
                f"`train_data` has records for {len(replaced)} of the model's {len(trained_intents)} intents "
                f"({', '.join(replaced[:5])}), which would replace their earlier examples: remove those "
                "records, add the data that the model was trained on, or pass `allow_missing_labels`"
            )

    def _has_new_prototypes(self, config: Any) -> bool:
        """Return whether some prototype must be computed, even if the run takes no training step."""
        trained_intents = self.base_config["intents"] if self.is_continued else ()
        return config.intent_head == "prototypes" and len(config.intents) > len(trained_intents)

    def fit_held_out(self, trainer: SupervisedTrainer) -> None:
        """On small data, score the held-out records and then train on them too, in a short last stage."""
        step_count = trainer.state.global_step
        if self.corpus.refit_records is None or not (
            step_count or self._has_new_prototypes(trainer.model.config)
        ):
            return
        self._validation_results = self._score_validation(trainer)
        held_out = reorder_records(self.corpus.refit_records, self.corpus, self.augmentation.reorder)
        logger.info(
            "Training on the %d held-out records too. Their scores are from before this.", len(held_out)
        )
        components = trainer.train_dataset.components
        component = MixtureComponent(held_out, _REFIT_REPEATS * len(held_out), components[0].transform)
        args = copy.copy(trainer.args)
        # A quarter of the previous stage's steps, and up to half if that stage was very short.
        args.max_steps = math.ceil(max(step_count / 4, min(step_count / 2, _MIN_REFIT_STEPS)))
        args.warmup_steps, args.lr_scheduler_type, args.lr_scheduler_kwargs = 0.1, "linear", None
        args.eval_strategy = args.save_strategy = "no"
        args.load_best_model_at_end, args.eval_on_start, args.early_stopping_patience = False, False, None
        trainer.optimizer = trainer.lr_scheduler = None
        dataset = MixtureDataset([*components, component], self.seed)
        last_trainer = type(trainer)(trainer.model, args, None, dataset, None, trainer.processing_class)
        if step_count:
            last_trainer.train()
        else:
            last_trainer.update_prototypes()

    def calibrate_and_score(self, trainer: SupervisedTrainer) -> dict[str, Scores]:
        """Calibrate the model, and return the scores of each validation and test set by name."""
        scores_by_name, calibration = self._validation_results or self._score_validation(trainer)
        apply_calibration(trainer.model, calibration)
        trainer.model.config.slot_values = self.get_shared_config()["slot_values"]
        for name, dataset in self.corpus.test.items():
            scores_by_name[name] = trainer.score_records(list(iterate_records(dataset)))
        return scores_by_name

    def _score_validation(self, trainer: SupervisedTrainer) -> tuple[dict[str, Scores], Calibration]:
        """Return the validation scores of the model's current weights, and their calibration."""
        model, validation = trainer.model, self.corpus.validation
        calibration = Calibration(self.base_config.get("temperature", 1.0) if self.is_continued else 1.0)
        # A continued run may hold out just a few records of one new intent. The starting model's
        # calibration is better than a fit on those, unless its temperature of 1 shows that it has none.
        keeps_calibration = (
            calibration.temperature != 1
            and not self.data.eval_data
            and sum(map(len, validation.values())) < _MIN_RECALIBRATION_RECORDS
        )
        # Logits of train records say nothing about confidence on new ones.
        if TRAIN_ROWS not in validation and not keeps_calibration:
            sample = sample_dataset(concatenate_datasets([*validation.values()]), _MAX_CALIBRATION_RECORDS)
            logits, labels = compute_intent_logits(
                model, trainer.processing_class, list(iterate_records(sample))
            )
            calibration = fit_calibration(logits, labels)
        if not model.config.out_of_scope_intent:
            return trainer.get_final_evaluation().scores_by_name, calibration
        # These scores apply a threshold, so they depend on the calibration.
        apply_calibration(model, calibration)
        scores_by_name = trainer.score_datasets(validation).scores_by_name
        apply_calibration(model, Calibration(1.0, -calibration.none_logit))
        return scores_by_name, calibration

    def build_card_data(
        self, config: Any, scores: Mapping[str, Scores], architecture: str, base_model: str | None
    ) -> ModelCardData:
        locales = sorted(self.corpus.reader.locales["train"] | self.corpus.reader.locales["target examples"])
        return replace(
            ModelCardData.from_config(config.to_dict()),
            architecture=architecture,
            base_model=base_model,
            languages=list(dict.fromkeys([*locales, *self.augmentation.target_language])),
            data=self.corpus.reader.sources,
            scores=scores,
            match="span",
        )

    def _record_track(self, config: Any) -> None:
        """Update `track`: the most that the model, or one before it, has seen of a target language."""
        corpus, locales = self.corpus, self.corpus.reader.locales
        labelled = {*map(get_language_code, locales["train"]), *config.labelled_languages}
        targets = set(map(get_language_code, self.augmentation.target_language)) - {"en"}
        values = self.options.values
        starts_from_lm = "lm" in (values.get("lstm_init"), values.get("embedding_init"))
        applies = {
            "zero-shot": targets,
            # A language model that a transfer starts from has read target text.
            "unlabelled": corpus.unlabelled is not None or (targets and starts_from_lm),
            "translations": any(corpus.translations),
            # Target records that select the checkpoint count as labelled records.
            "few-shot": corpus.target_examples or targets & {*map(get_language_code, locales["validation"])},
            "supervised": targets & labelled,
        }
        tracks = [track for track in TRACKS if applies.get(track) or track == config.track]
        config.track, config.labelled_languages = tracks[-1] if tracks else None, sorted(labelled)
