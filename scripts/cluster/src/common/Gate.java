package yarnsim.cluster;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Set;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.client.DefaultNoHARMFailoverProxyProvider;

/**
 * Holds a client's decisive calls to the ResourceManager until a byte comes on standard input. A client can then start
 * before the scenario does, and neither be late nor take the processor from containers.
 */
public final class Gate<T> extends DefaultNoHARMFailoverProxyProvider<T> {
    private static final Set<String> HELD = Set.of("getNewApplication", "submitApplication", "refreshNodes");

    @Override
    public ProxyInfo<T> getProxy() {
        ProxyInfo<T> direct = super.getProxy();
        // AMs inherit their client's configuration, and with it this class.
        if (!Boolean.getBoolean("yarnsim.gated")) {
            return direct;
        }
        Object gated = Proxy.newProxyInstance(getInterface().getClassLoader(), new Class<?>[] {getInterface()},
                (self, method, arguments) -> call(direct.proxy, method, arguments));
        return new ProxyInfo<>(getInterface().cast(gated), direct.proxyInfo);
    }

    private static Object call(Object server, Method method, Object[] arguments) throws Throwable {
        boolean held = HELD.contains(method.getName());
        if (held) {
            waitToPass(arguments[0] instanceof SubmitApplicationRequest request
                    ? request.getApplicationSubmissionContext().getApplicationId().toString()
                    : method.getName());
        }
        Object answer;
        try {
            answer = method.invoke(server, arguments);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
        if (held && !method.getName().equals("getNewApplication")) {
            // The client would only poll from here on, and its shutdown hooks could remove the staged files.
            Runtime.getRuntime().halt(0);
        }
        return answer;
    }

    private static void waitToPass(String subject) throws IOException {
        System.out.println("gate " + subject);
        if (System.in.read() < 0) {
            Runtime.getRuntime().halt(1);
        }
    }
}
