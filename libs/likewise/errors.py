"""What the client raises."""

import grpc


class LikewiseError(Exception):
    """A call or an operation failed. `code` is its canonical status, and the message its cause."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def code_numbered(number: int) -> grpc.StatusCode:
    return next(code for code in grpc.StatusCode if code.value[0] == number)
