// Like Gradle's client, this forwards its input from a thread while the build goes on.
class Build {
    public static void main(String[] args) throws Exception {
        var forwarder = new Thread(() -> new java.util.Scanner(System.in).forEachRemaining(word -> {}));
        forwarder.setDaemon(true);
        forwarder.start();
        System.out.println("> Task :compileJava");
        new ProcessBuilder("sleep", "3").start().waitFor();
        System.out.println("BUILD SUCCESSFUL");
    }
}
