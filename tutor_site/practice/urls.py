from django.urls import path

from tutor_site.practice import views

urlpatterns = [
    path("", views.home, name="home"),
    path("practice/", views.practise, name="practice"),
    path("practice/<int:pk>/", views.answer, name="answer"),
]
