// Sends an LTI launch again from this site, so that it comes with this site's cookies.
document.querySelector("form").submit();
