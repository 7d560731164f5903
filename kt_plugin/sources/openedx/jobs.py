"""What a web process hands to a worker, and so need not import."""


def follow_openedx_block(user: int, course: str, block: str) -> None:
    from kt_plugin.sources.openedx import answers

    answers.follow(user, course, block)
