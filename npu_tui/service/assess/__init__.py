"""Where does the time go, and what should change first?"""
