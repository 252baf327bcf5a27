"""The encoders that the settings name, which a new catalog gets."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from likewise_core import lexical
from likewise_core.encoders import Encoder, Encoders, lexical_encoder, of_kind, supplied_encoder
from likewise_embedding.encoder_lists import EncoderLists
from likewise_embedding.inference import Inference
from likewise_embedding.inputs import Content
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.settings import Settings

OFF = "off"
TERMS_ONLY = "terms"

LEXICAL = lexical_encoder(lexical.WIDTH, terms=lexical.VERSION)


@dataclass(frozen=True)
class Defaults:
    settings: Settings
    inference: Inference

    def photo(self, model: str = "") -> Encoder:
        return self.inference.describe("photo", model, self.settings.token_budget)

    def words(self, model: str) -> Encoders:
        if model in (OFF, TERMS_ONLY):
            return () if model == OFF else (LEXICAL,)
        return self.inference.describe("words", model), LEXICAL

    def words_at_hand(self) -> tuple[Encoders, str]:
        """Those that can run now, and why the sentence model is not among them."""
        try:
            encoders = self.words(self.settings.word_model)
        except FailedPrecondition as error:
            return (LEXICAL,), str(error)
        lack = self.lack_of(encoders)
        return (LEXICAL,) if lack else encoders, lack

    def lack_of(self, encoders: Encoders) -> str:
        """Why the sentence model among these cannot run, if it cannot."""
        try:
            if words := of_kind(encoders, "words"):
                self.inference.embed_texts(words, ["product"])
        except FailedPrecondition as error:
            return str(error)
        return ""

    def image_text(self) -> Encoder:
        if not self.settings.text_model:
            raise FailedPrecondition(
                "the text model is off. To turn it on, start Likewise with "
                "LIKEWISE_TEXT_MODEL=google/siglip2-base-patch16-224 (a 1.4 GB download)"
            )
        return replace(self.inference.describe("image_text"), model=self.settings.text_model)

    def first_lists(self, contents: Collection[Content]) -> EncoderLists:
        """For a catalog that begins with these items. Without words, no word model is fetched."""
        has_words = any(content.has_words for content in contents)
        words, lack = self.words_at_hand() if has_words else ((), "")
        width = max(len(content.vector) for content in contents)
        first = (*words, *([supplied_encoder(width)] if width else []))
        try:
            first = (self.photo(), *first)
        except FailedPrecondition:
            if not first or any(content.photos for content in contents):
                raise
        if lack:
            return EncoderLists(first, first, words="wanted", lack=lack)
        awaited = not has_words and self.settings.word_model != OFF
        return EncoderLists(first, first, words="awaited" if awaited else "")
