def write_record(*a): pass
