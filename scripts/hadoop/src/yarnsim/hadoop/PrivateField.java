package yarnsim.hadoop;

import java.lang.reflect.Field;

/** A field that Hadoop offers no accessor for. */
final class PrivateField {
  private final Field field;

  PrivateField(Class<?> owner, String name) {
    try {
      field = owner.getDeclaredField(name);
    } catch (NoSuchFieldException exception) {
      throw new IllegalStateException("this Hadoop has no " + owner.getSimpleName() + "." + name, exception);
    }
    field.setAccessible(true);
  }

  Object get(Object instance) {
    try {
      return field.get(instance);
    } catch (IllegalAccessException exception) {
      throw new IllegalStateException(exception);
    }
  }

  void set(Object instance, Object value) {
    try {
      field.set(instance, value);
    } catch (IllegalAccessException exception) {
      throw new IllegalStateException(exception);
    }
  }
}
