using System;

namespace Godot
{
    public class Node
    {
        public virtual void _EnterTree() { }

        public virtual void _ExitTree() { }

        public virtual void _Process(double delta) { }

        public void AddChild(Node node) { }

        public void QueueFree() { }

        public void SetProcess(bool enable) { }
    }

    public class Node3D : Node
    {
        public Vector3 Position { get; set; }

        public Vector3 RotationDegrees { get; set; }
    }

    public class PackedScene
    {
        public T Instantiate<T>() where T : class => throw new NotSupportedException();
    }

    public struct Vector2
    {
        public float X { get; set; }

        public float Y { get; set; }
    }

    public struct Vector3
    {
        public Vector3(float x, float y, float z) { }
    }

    public static class Input
    {
        public static Vector2 GetVector(string negativeX, string positiveX, string negativeY, string positiveY) => default;
    }

    public static class GD
    {
        public static void PushError(string message) { }
    }

    [AttributeUsage(AttributeTargets.Property)]
    public sealed class ExportAttribute : Attribute { }
}
