from kt_plugin.admin.pages import course_page, page, render


@page
def home(request):
    return render(request, "kt_plugin/page.html")


@course_page
def course(request, course):
    return render(request, "kt_plugin/page.html")
