"""Runs hot Java code in a JVM inside this process."""
import jpype

jpype.startJVM("-XX:+PreserveFramePointer", "-XX:+UseSerialGC", "-XX:-BackgroundCompilation",
               classpath=["/usr/share/java/org.jpype.jar"])
BigInteger = jpype.JClass("java.math.BigInteger")
prime = BigInteger("2").pow(1279).subtract(BigInteger("1"))


def factor():
    prime.isProbablePrime(100)


def main():
    for _ in range(40):
        factor()
    print("ready", flush=True)
    while True:
        factor()


main()
