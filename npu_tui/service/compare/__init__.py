"""Did it help, and which run is best?"""
