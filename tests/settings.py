SECRET_KEY = __name__
