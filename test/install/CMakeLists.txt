add_python_tests(install)
