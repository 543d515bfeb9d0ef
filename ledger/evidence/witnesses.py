class Witnesses:
    def check(self, note: str) -> None:
        raise NotImplementedError


def parse_witnesses(value: object) -> Witnesses | None:
    return None
