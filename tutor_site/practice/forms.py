from fractions import Fraction

from django import forms

from tutor_site.practice.models import Question


class AnswerForm(forms.Form):
    given = forms.RegexField(
        r"^[0-9]{1,4}( */ *[1-9][0-9]{0,3})?$",
        strip=True,
        max_length=20,
        label="Your answer",
        help_text="A whole number, or a fraction such as 3/4.",
        error_messages={"invalid": "Type a whole number, or a fraction with a slash."},
        widget=forms.TextInput({"autocomplete": "off", "autofocus": True}),
    )

    def solves(self, question: Question) -> bool:
        given = self.cleaned_data["given"].replace(" ", "")
        if "lowest terms" in question.text:
            return given == question.solution
        return Fraction(given) == Fraction(question.solution)
