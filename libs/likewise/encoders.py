"""The models that read a catalog's photos and words, and changing them in place."""

from likewise._base import Part
from likewise.v1 import embedding_pb2, training_pb2
from likewise.v1.embedding_pb2 import EncoderChoice
from likewise.v1.operations_pb2 import Operation


class Encoders(Part):
    def get(self) -> embedding_pb2.GetEncodersResponse:
        """The live encoders, those of a change or a rollback, and warnings of what is not read."""
        return self._rpc.embedding.GetEncoders(embedding_pb2.GetEncodersRequest())

    def change(self, *, photo: str = "", words: str = "", vectors: bool | None = None) -> Operation:
        """Starts a change, whose result is an EncoderChange. What is not given stays.

        `photo` and `words` are a hub name, a folder on the server or "default". `words` may also
        be "terms", for no model, or "off". `vectors` says whether the items' own are read.
        """
        return self._start(EncoderChoice(photo_model=photo, word_model=words, vectors=vectors))

    def roll_back(self) -> Operation:
        """Starts the return to the encoders and metrics that were live before the last change."""
        return self._start(EncoderChoice(previous=True))

    def drop_previous(self) -> None:
        """Drops the features that a rollback would need."""
        self._rpc.training.DropPreviousEncoders(training_pb2.DropPreviousEncodersRequest())

    def _start(self, choice: EncoderChoice) -> Operation:
        request = training_pb2.ChangeEncodersRequest(choice=choice)
        return self._rpc.training.ChangeEncoders(request).operation
