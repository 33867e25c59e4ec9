"""Runs hot Java code in a JVM inside this process."""
import jpype

# Its perf map is a snapshot, so all must be compiled, and for good, by the time that is taken.
jpype.startJVM("-XX:+PreserveFramePointer", "-XX:+UseSerialGC", "-Xcomp", "-XX:TieredStopAtLevel=1",
               classpath=["/usr/share/java/org.jpype.jar"])
BigInteger = jpype.JClass("java.math.BigInteger")
prime = BigInteger("2").pow(1279).subtract(BigInteger("1"))


def factor():
    prime.isProbablePrime(100)


def main():
    for _ in range(5):
        factor()
    print("ready", flush=True)
    while True:
        factor()


main()
