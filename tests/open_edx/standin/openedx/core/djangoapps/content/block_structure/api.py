from collections import defaultdict


class Published:
    def __init__(self):
        self.parents, self.names = {}, {}

    def get_parents(self, key):
        return [self.parents[key]] if key in self.parents else []

    def get_xblock_field(self, key, field, default=None):
        return self.names.get(key, default) if field == "display_name" else default


PUBLISHED = defaultdict(Published)


def get_course_in_cache(course_key):
    return PUBLISHED[course_key]
