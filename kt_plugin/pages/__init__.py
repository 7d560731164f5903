"""The instructor pages. They are written once, and served both in the Django admin and under `kt_plugin.urls`.

To add a page:

1. Write a view `(request, course, ...)` under `@course_page`, from `serving.py`. It has signed the user in and found
   the course among theirs; reach every other record through that course. Return `render(request, template, context)`.
   A `KTError` that escapes from a POST is shown as a message on the page that the user came from.
2. Add it to `COURSE_PAGES` in `urls.py`. Patterns there come after the course's id, and take primary keys, not keys.
3. Extend `kt_plugin/page.html`, filling the blocks `name` (the title), `heading`, `lead`, `actions` and `page`.
   Include `parts/fields.html` for a form and `parts/pager.html` for a list. `kt.css` has the components, and `kt.js`
   the few behaviours. There is no inline script or style, so a strict content security policy allows it all.
4. Link with `{% kt_url "name" course.pk %}` from `{% load kt_pages %}`, or with `page_url` and `redirect_to` in
   Python. They stay on the mount that served the request. The tag's keywords go in the query, as do those of
   `link_to`, and both keep the date among the pages that `dates.py` lists.
"""
