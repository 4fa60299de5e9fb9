class Ask {
    public static void main(String[] args) {
        System.out.print("Name: ");
        System.out.println("hi " + new java.util.Scanner(System.in).nextLine());
    }
}
